imputed_fits <- function(count) {
  visits <- simulate_visits(simulator("four_arms"), n = 300)
  withr::local_seed(1)
  lapply(seq_len(count), function(imputation) {
    imputed <- visits
    imputed$R <- visits$R + stats::rnorm(nrow(visits))
    data <- trajectories(imputed, covariates = "x", baseline = "group")
    regimes <- list(none = regime_static("none"), diet = regime_static("diet"))
    suppressWarnings(evaluate_regimes(data, regimes, "nipw", A ~ x))
  })
}

test_that("pooled tables follow Rubin's rules, with more imputations than Python keeps", {
  fits <- imputed_fits(34)
  pooled <- unserialize(serialize(pool_imputations(fits), NULL))
  bridge()$live$clear()
  for (table in list(tidy, contrast_regimes, function(fit) tidy(fit, by = "step"))) {
    result <- table(pooled)
    each <- lapply(fits, table)
    estimates <- do.call(rbind, lapply(each, `[[`, "estimate"))
    within <- colMeans(do.call(rbind, lapply(each, `[[`, "std.error"))^2)
    expect_equal(result$estimate, colMeans(estimates))
    expect_equal(result$std.error^2, within + (1 + 1 / 34) * apply(estimates, 2, stats::var))
  }
  expect_equal(unname(diag(vcov(pooled))), tidy(pooled)$std.error^2)
  expect_output(print(summary(pooled)), "Pooled over 34 imputations")
  expect_s3_class(plot(pooled), "ggplot")
})

test_that("pooling refuses what is not one result per imputation, and has no weights", {
  fits <- imputed_fits(2)
  expect_error(pool_imputations(fits[1]), "two imputations", class = "baldtr_argument_error")
  expect_error(pool_imputations(fits[[1]]), "list of results", class = "baldtr_argument_error")
  expect_error(weights(pool_imputations(fits)), "its own weights", class = "baldtr_argument_error")
})
