ipw_with <- function(propensity, on = data, regime = regime_static(1), ...) {
  evaluate_regimes(on, regime, method = "ipw", propensity = propensity, ...)
}

treated <- visits$A == 1
received <- function(model) ifelse(treated, fitted(model), 1 - fitted(model))

test_that("a pooled formula, with values from the workspace, is R's glm", {
  degree <- 2
  breaks <- c(-Inf, 0.3, Inf)
  formula <- A ~ poly(x, degree) + cut(x, breaks) + sex
  fit <- ipw_with(pooled(formula))
  expected <- received(glm(formula, binomial, visits))
  expect_equal(propensities(fit)$propensity, expected, tolerance = 1e-6)
  expect_equal(unname(coef(fit)), by_hand(1, expected), tolerance = 1e-6)
})

test_that("a list of formulas is one per step", {
  table <- model_coefficients(ipw_with(list(first = A ~ x, second = A ~ sex)))
  second <- coef(summary(glm(A ~ sex, binomial, visits, subset = t == 2)))
  expect_equal(table$term, c("(Intercept)", "x", "(Intercept)", "sexf"))
  expect_equal(table$estimate[3:4], unname(second[, 1]), tolerance = 1e-6)
  expect_equal(table$std.error[3:4], unname(second[, 2]), tolerance = 1e-4)
})

test_that("known probabilities are matched to actions by name", {
  fit <- ipw_with(known(c(`1` = 0.52, `0` = 0.48)))
  expect_equal(unname(coef(fit)), by_hand(1, 0.52))
})

test_that("a fitted glm or gam gives its own probabilities, whichever class is its success", {
  model <- glm(A ~ x + sex, binomial, visits)
  expect_equal(unname(coef(ipw_with(model))), by_hand(1, received(model)))
  turned <- glm(I(A == 0) ~ x + sex, binomial, visits)
  expect_equal(propensities(ipw_with(turned))$propensity, received(model))
  smooth <- mgcv::gam(A ~ s(x), binomial, visits)
  expect_equal(propensities(ipw_with(smooth))$propensity, received(smooth))
  labelled <- transform(visits, A = ifelse(A == 1, "drug", "placebo"))
  fit <- ipw_with(
    glm(factor(A) ~ x + sex, binomial, labelled),
    trajectories(labelled, covariates = "x", baseline = "sex"), regime_static("drug")
  )
  expect_equal(propensities(fit)$propensity, received(model))
})

test_that("a fitted model of censoring gives the weights of its pooled formula", {
  visits$lost <- withr::with_seed(2, runif(600) < plogis(visits$x - 2))
  visits$R[visits$lost] <- NA
  visits <- visits[visits$t == 1 | !visits$id %in% visits$id[visits$lost & visits$t == 1], ]
  read <- trajectories(visits, covariates = "x", censored = "lost")
  staying <- glm(!lost ~ x + A, binomial, visits)
  expect_equal(
    coef(ipw_with(A ~ x, read, censoring = staying)),
    coef(ipw_with(A ~ x, read, censoring = list(lost = pooled(lost ~ x + A)))),
    tolerance = 1e-6
  )
})

test_that("a fitted model that does not suit the data is refused", {
  refused <- function(model, message) {
    expect_error(ipw_with(model), message, class = "baldtr_model_error")
  }
  z <- visits$x
  refused(glm(A ~ z, binomial, visits), "uses 'z'")
  refused(glm(A ~ R, binomial, visits), "uses 'R'")
  refused(glm(sex ~ x, binomial, visits), "left side")
  refused(glm(A ~ x, gaussian, visits), "family")
  refused(glm(A ~ 1, binomial, visits, subset = A == 1 | id < 30), "Fit it to just those rows")
  model <- glm(A ~ x, binomial, visits)
  expect_error(evaluate_regimes(data, two_regimes, outcome_model = model), "fitted already")
})

test_that("the bootstrap runs on two processes with R functions and models", {
  run <- function(n_jobs) {
    tidy(ipw_with(
      glm(A ~ x, binomial, visits), data, function(h) h$x > 0,
      interval = "bootstrap", n_bootstrap = 10, n_jobs = n_jobs
    ))
  }
  expect_equal(run(2), run(1))
})

test_that("kernels add, multiply and scale", {
  value <- function(k) coef(evaluate_regimes(data, regime_static(0), "stepwise", kernel = k))
  linear <- kernel_linear()
  expect_equal(value(linear + linear), value(2 * linear), tolerance = 1e-6)
  expect_equal(value(linear * linear), value(kernel_polynomial(2)), tolerance = 1e-6)
  expect_gt(abs(value(kernel_gaussian(history = 0)) - value(kernel_matern(nu = 0.5))), 1e-6)
  expect_error(linear - linear, class = "baldtr_argument_error")
})

test_that("a scikit-learn class by name is the same as its Python object", {
  named <- sklearn_model("linear_model.LogisticRegression", C = 0.5, max_iter = 50)
  object <- reticulate::import("sklearn.linear_model")$LogisticRegression(C = 0.5, max_iter = 50L)
  expect_equal(coef(ipw_with(named)), coef(ipw_with(object)))
  expect_error(ipw_with(sklearn_model("ensemble.Forest")), class = "baldtr_argument_error")
})
