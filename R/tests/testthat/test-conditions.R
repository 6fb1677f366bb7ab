test_that("errors are classed, in R's words, with no traceback", {
  error <- expect_error(trajectories(visits[-2, ], "x"), class = "baldtr_data_error")
  expect_s3_class(error, "baldtr_error")
  expect_match(conditionMessage(error), '`early_end = "censored"`', fixed = TRUE)
  expect_no_match(conditionMessage(error), "Traceback|py_last_error|Python")
  error <- expect_error(evaluate_regimes(data, regime_static(7)), class = "baldtr_support_error")
  expect_s3_class(error, "baldtr_regime_error")
  expect_error(evaluate_regimes(data, two_regimes, kernel = "rbf"), "kernel_gaussian")
  expect_error(evaluate_regimes(visits, two_regimes), "trajectories", class = "baldtr_error")
  expect_error(trajectories(visits), "`covariates` must be given", class = "baldtr_argument_error")
  expect_error(evaluate_regimes(data, two_regimes, penalty = NA), "not NA")
})

test_that("doubts are classed warnings each time, and stay on the result", {
  followers <- which(tapply(visits$A, visits$id, min) == 1)
  few <- trajectories(visits[!visits$id %in% followers[-(1:4)], ], covariates = "x")
  for (turn in 1:2) {
    expect_warning(
      fit <- evaluate_regimes(few, regime_static(1), "ipw", propensity = A ~ 1),
      class = "baldtr_support_warning"
    )
  }
  expect_match(fit$warnings, "weak support")
})

test_that("a function's own errors and warnings reach the caller", {
  expect_error(coin_value(function(h) stop("no assay")), "step 1.*no assay", class = "baldtr_error")
  noisy <- function(h) {
    warning(warningCondition("odd assay", class = "assay_warning"))
    0
  }
  expect_warning(value <- coin_value(noisy), class = "assay_warning")
  expect_equal(value, by_hand(0))
})

test_that("a long fit shows progress, and an interrupt leaves R fit for more", {
  log <- withr::local_tempfile()
  process <- callr::r_bg(stderr = log, args = list(visits), function(visits) {
    library(baldtr)
    options(baldtr.progress = TRUE)
    data <- trajectories(visits, covariates = "x")
    outcome <- tryCatch(
      evaluate_regimes(data, regime_static(0), interval = "bootstrap", n_bootstrap = 1e5),
      interrupt = function(condition) "interrupted"
    )
    list(outcome, coef(evaluate_regimes(data, regime_static(0), "ipw", propensity = known(0.5))))
  })
  withr::defer(process$kill())
  shown <- function() any(grepl("bootstrap:.*/100000", readLines(log, warn = FALSE)))
  deadline <- Sys.time() + 90
  while (!shown() && process$is_alive() && Sys.time() < deadline) Sys.sleep(0.2)
  expect_true(shown())
  process$interrupt()
  process$wait(30000)
  expect_equal(process$get_result(), list("interrupted", c("always 0" = by_hand(0))))
})

test_that("the status says what to install", {
  expect_true(baldtr_status()$ok)
  local_mocked_bindings(installed_versions = function(packages) {
    ifelse(packages == "cvxpy", NA, ifelse(packages == "numpy", "1.26.4", "99.0rc1"))
  })
  expect_false(baldtr_status()$ok)
  expect_match(baldtr_status()$remedy, "pip install .cvxpy>=1.5. .numpy>=2.0.\n")
})

test_that("nothing masks base R or the tidyverse", {
  others <- c("base", "stats", "utils", "graphics", "methods", "dplyr", "ggplot2", "tibble")
  shared <- intersect(getNamespaceExports("baldtr"), unlist(lapply(others, getNamespaceExports)))
  expect_identical(shared, "autoplot")
  expect_identical(baldtr::autoplot, ggplot2::autoplot)
})

test_that("the status report starts Python itself", {
  expect_true(callr::r(function() baldtr::baldtr_status()$ok))
})
