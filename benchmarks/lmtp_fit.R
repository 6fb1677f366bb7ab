# Fit lmtp_tmle to each wide sample in a folder. Called by lmtp_runner.py.
suppressPackageStartupMessages({
  library(lmtp) # nolint: object_usage_linter. The tests do not install the peers.
  library(SuperLearner) # nolint: object_usage_linter.
})
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
flexible <- arguments[2] == "flexible"
# The accuracy studies use fewer folds than lmtp's default, to afford more samples.
folds <- switch(arguments[2], glm = c(5, 2), flexible = c(3, 2), default = c(10, 10))

forest <- function(...) SuperLearner::SL.ranger(..., num.trees = 100, num.threads = 1)
learners <- if (flexible) c("SL.glm", "SL.earth", "forest") else "SL.glm"

fit_sample <- function(path) {
  wide <- read.csv(path, stringsAsFactors = TRUE)
  actions <- grep("^A_", names(wide), value = TRUE)
  shifted <- wide
  for (action in actions) shifted[[action]][] <- as.vector(wide[[paste0("wanted_", action)]])
  covariates <- lapply(seq_along(actions), function(step) {
    grep(sprintf("^L%d_", step), names(wide), value = TRUE)
  })
  baseline <- grep("^W_", names(wide), value = TRUE)
  run <- function(estimator) {
    set.seed(1)
    suppressWarnings(estimator(
      wide, actions, "Y",
      baseline = if (length(baseline)) baseline,
      time_vary = lapply(covariates, function(names) if (length(names)) names),
      shifted = shifted, mtp = FALSE,
      outcome_type = if (all(wide$Y %in% 0:1)) "binomial" else "continuous",
      learners_outcome = learners, learners_trt = learners, folds = folds[1],
      control = lmtp::lmtp_control(
        .learners_outcome_folds = folds[2], .learners_trt_folds = folds[2]
      )
    ))
  }
  start <- proc.time()
  # TMLE stops with an error where a fold has no followers; SDR may still give an answer.
  attempt <- function(estimator) tryCatch(generics::tidy(run(estimator)), error = \(error) NULL)
  result <- attempt(lmtp::lmtp_tmle)
  tmle <- !is.null(result)
  if (!tmle) result <- attempt(lmtp::lmtp_sdr)
  if (is.null(result)) result <- list(estimate = NA, std.error = NA, conf.low = NA, conf.high = NA)
  data.frame(
    estimate = result$estimate, std_error = result$std.error,
    conf_low = result$conf.low, conf_high = result$conf.high,
    tmle = tmle, seconds = (proc.time() - start)[["user.self"]]
  )
}

paths <- sort(list.files(folder, "^sample", full.names = TRUE))
fits <- do.call(rbind, lapply(paths, fit_sample))
write.csv(fits, file.path(folder, "fits.csv"), row.names = FALSE)
