test_that("each kind of regime gives the weighted mean worked out by hand", {
  high <- by_hand(visits$x > 0)
  expect_equal(coin_value(regime_static(0)), by_hand(0))
  expect_equal(coin_value(regime_static(c(1, 0))), by_hand(visits$t == 1))
  expect_equal(coin_value(regime_rule(~ x > 0)), high)
  expect_equal(coin_value(regime_rule("x > 0", then = 0, otherwise = 1)), by_hand(visits$x <= 0))
  expect_equal(coin_value(function(h) h$x > 0), high)
  expect_equal(coin_value(regime_dynamic(function(h) factor(as.integer(h$x > 0), 1:0))), high)
  certain <- function(h) cbind(`1` = h$x > 0, `0` = h$x <= 0)
  expect_equal(coin_value(regime_stochastic(certain)), high)
  expect_equal(coin_value(regime_stochastic(function(h) list(`0` = 0, `1` = 1))), by_hand(1))
  expect_equal(coin_value(regime_observed()), sum(visits$R) / 300)
  expect_equal(coin_value(regime_shift(function(h) h$A)), sum(visits$R) / 300)
  started <- ave(visits$x > 0, visits$id, FUN = cummax)
  expect_equal(coin_value(regime_grace(~ x > 0, within = 0)), by_hand(started))
})

test_that("regimes made in a loop keep that turn's values", {
  limits <- c(-0.5, 0.5)
  expected <- vapply(limits, function(limit) by_hand(visits$x > limit), 0)
  rules <- functions <- indexed <- bare <- list()
  exceeds <- function(x) x > limit
  for (i in 1:2) {
    limit <- limits[i]
    rules[[i]] <- regime_rule(~ x > limit)
    indexed[[i]] <- regime_rule(~ x > limits[i])
    functions[[letters[i]]] <- regime_dynamic(function(h) exceeds(h$x))
    bare[[letters[i]]] <- function(h) h$x > limit
  }
  expect_equal(coin_value(rules), expected)
  expect_equal(coin_value(indexed), expected)
  expect_equal(coin_value(functions), expected)
  expect_equal(coin_value(lapply(limits, function(k) regime_rule(~ x > k))), expected)
  expect_error(coin_value(bare), "same function", class = "baldtr_argument_error")
})

test_that("a threshold keeps its last bit", {
  row <- which(visits$t == 1 & visits$x > 0)[1]
  edge <- visits$x[row]
  above <- edge * (1 + .Machine$double.eps)
  expect_equal(coin_value(regime_rule(~ x >= edge)), by_hand(visits$x >= edge))
  expect_equal(coin_value(regime_rule(~ x >= above)), by_hand(visits$x > edge))
  expect_true(by_hand(visits$x >= edge) != by_hand(visits$x > edge))
})

test_that("a column wins over a variable, unless .env says otherwise", {
  x <- 0.25
  step <- 9
  expect_equal(coin_value(regime_rule(~ x > 0 & step == 1)), by_hand(visits$x > 0 & visits$t == 1))
  expect_equal(coin_value(regime_rule(~ .data$x > .env$x)), by_hand(visits$x > 0.25))
})

test_that("labels, lists and negative numbers come from the workspace with R's meaning", {
  wanted <- c("f", "other")[1]
  steps <- c(first = 1, third = 3)
  plan <- list(base = -2)
  expect_equal(coin_value(regime_rule(~ sex == wanted)), by_hand(visits$sex == "f"))
  expect_equal(coin_value(regime_rule(~ step %in% steps)), by_hand(visits$t == 1))
  expect_equal(coin_value(regime_rule(~ x < plan$base^2 - 4)), by_hand(visits$x < 0))
})

test_that("a misspelt or undeclared column picks nothing up from the workspace", {
  refused <- function(regime, message, on = data) {
    expect_error(coin_value(regime, on), message, class = "baldtr_formula_error")
  }
  xx <- visits$x
  helper <- function() 1
  scalar <- 1
  refused(regime_rule(~ xx > 0), "length 600")
  refused(regime_rule(~ visits$x > 0), "length 600")
  refused(regime_rule(~ x > 0 & helper > 0), "'helper', which is not in the history")
  refused(regime_rule(~ x > 0 & time > 0), "'time', which is not in the history")
  refused(regime_rule(~ x > 0 & T > 0), "'T', which is not") # nolint: T_and_F_symbol.
  refused(regime_rule(~ scalar > 0), "uses no column")
  extra <- 0
  undeclared <- trajectories(cbind(visits, extra = 1), covariates = "x")
  refused(regime_rule(~ x > extra), "not declared", undeclared)
  expect_error(evaluate_regimes(data, two_regimes, propensity = A ~ x + extra), "'extra'")
  expect_error(evaluate_regimes(data, two_regimes, propensity = A ~ log(xx)), "length 600")
})

test_that("a function cannot reach a lag by partial matching", {
  lagged <- trajectories(visits, covariates = "x", initial_action = 0)
  expect_warning(
    expect_error(coin_value(function(h) h$A, lagged), "no actions", class = "baldtr_regime_error"),
    "Unknown"
  )
})

test_that("regimes are named by what they do, and never twice", {
  fit <- evaluate_regimes(data, list(regime_static(0), high = regime_rule(~ x > 0)), "ipw")
  expect_named(coef(fit), c("always 0", "high"))
  twice <- list(a = regime_static(0), a = regime_static(1))
  expect_error(evaluate_regimes(data, twice), "own name", class = "baldtr_argument_error")
  expect_error(regime_rule(cd4 < 500), "~ cd4 < 500", class = "baldtr_argument_error")
})
