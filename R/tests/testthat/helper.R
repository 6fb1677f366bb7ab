make_visits <- function(n = 300) {
  withr::with_seed(1, {
    visits <- data.frame(id = rep(seq_len(n), each = 2), t = 1:2, x = rnorm(2 * n))
    visits$sex <- factor(rep(sample(c("m", "f"), n, TRUE), each = 2), c("m", "f"))
    visits$A <- rbinom(2 * n, 1, plogis(0.5 * visits$x))
    visits$R <- visits$x + visits$A * (1 + visits$x) + rnorm(2 * n)
    visits
  })
}

visits <- make_visits()
data <- trajectories(visits, covariates = "x", baseline = "sex")
two_regimes <- list(never = regime_static(0), high = regime_rule(~ x > 0))

coin_value <- function(regime, on = data) {
  unname(coef(evaluate_regimes(on, regime, method = "ipw", propensity = known(0.5))))
}

# Inverse probability weighting by hand, for a regime that recommends `advice` on each row.
by_hand <- function(advice, received = 0.5) {
  weight <- ave((visits$A == advice) / received, visits$id, FUN = cumprod)
  sum(weight * visits$R) / length(unique(visits$id))
}

# What a regime's function is shown at the last step.
last_history <- function(frame, ...) {
  seen <- NULL
  spy <- function(h) {
    seen <<- h
    0
  }
  coin_value(spy, trajectories(frame, ...))
  seen
}

forget_python_objects <- function() bridge()$live$clear()
