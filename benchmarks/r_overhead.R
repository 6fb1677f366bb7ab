# The R half of r_overhead.py. Prints wall time, CPU time and an estimate for each repeat.
library(baldtr)

analyse <- function(visits) {
  data <- trajectories(
    visits,
    event = "died", covariates = c("cd4", "viral_load"), baseline = c("age", "sex"),
    censored = "dropout", absorbing = 1, initial_action = 0
  )
  regimes <- list(never = regime_static(0), late = regime_rule(~ cd4 < 350))
  fit <- suppressWarnings(evaluate_regimes(data, regimes, propensity = A ~ cd4 + viral_load + age))
  tidy(fit)$estimate[2]
}

arguments <- commandArgs(TRUE)
visits <- read.csv(arguments[1])
invisible(analyse(visits[visits$id <= 1000, ]))
for (turn in seq_len(as.integer(arguments[2]))) {
  time <- system.time(estimate <- analyse(visits))
  cat(sprintf("%f,%f,%.17g\n", time[["elapsed"]], sum(time[1:2]), estimate))
}
