test_that("every simulator's sample can be read", {
  for (name in simulators()$name) {
    sim <- simulator(name)
    expect_equal(simulate_trajectories(sim, n = 120)$n_subjects, 120)
  }
  expect_equal(simulator("kallus_dtr", n_steps = 2)$n_steps, 2)
  expect_error(simulator("curved", n_steps = 2), class = "baldtr_argument_error")
})

test_that("a study's bias is that of its samples", {
  sim <- simulator("weak_overlap")
  study <- simulation_study(sim, "ipw", 200, 2, truth_size = 1000, propensity = sim$propensity)
  estimates <- vapply(0:1, FUN.VALUE = 0, function(k) {
    sample <- simulate_trajectories(sim, 200, c(0, k))
    fit <- suppressWarnings(evaluate_regimes(sample, sim$regimes, "ipw", sim$propensity))
    coef(fit)[[1]]
  })
  expect_equal(study$bias[1], mean(estimates) - true_value(sim, names(sim$regimes)[1], n = 1000))
  sim$n <- 50
  expect_error(simulate_visits(sim), "cannot be edited")
})

test_that("a simulator written in R has the truth that its process implies", {
  process <- function(world) {
    group <- world$flip(0.5)
    world$baseline(group = group)
    for (step in world$steps) {
      x <- world$normal()
      world$measure(x = x)
      world$earn(world$choose(plogis(x)) * (1 + group))
    }
  }
  options <- list(covariates = "x", baseline = "group")
  sim <- simulator_custom("mine", process, 100, 2, list(always = regime_static(1)), options)
  expect_equal(true_value(sim, "always", by = "group", n = 100)$truth, c(2, 4))
  expect_equal(true_value(sim, regime_rule(~ step == 1 & group == 0), "group", 100)$truth, c(1, 0))
  expect_equal(simulation_study(sim, "aipw", replications = 2, truth_size = 100)$failures, 0)
  expect_error(simulation_study(sim, n_jobs = 2), "other processes")
})
