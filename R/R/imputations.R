#' Pool results over multiple imputations
#'
#' Combines the results of one [evaluate_regimes()] call on each of several imputed frames, by
#' Rubin's rules, with Barnard and Rubin's degrees of freedom.
#'
#' @param fits A list of results of [evaluate_regimes()], one per imputation.
#' @return A result for [tidy()][tidy.baldtr_evaluation], [contrast_regimes()] and
#'   [plot()][plot.baldtr_evaluation]. Weights, balance and diagnostics are those of each of its
#'   `fits`.
#' @examples
#' sim <- simulator("curved")
#' visits <- simulate_visits(sim, n = 300)
#' fits <- lapply(1:3, function(imputation) {
#'   visits$w <- visits$w + rnorm(nrow(visits), sd = 0.2) # a stand-in for a real imputation
#'   evaluate_regimes(trajectories(visits, covariates = c("x", "w")), sim$regimes)
#' })
#' pooled <- pool_imputations(fits)
#' pooled
#' contrast_regimes(pooled)
#' @export
pool_imputations <- function(fits) {
  is_single <- function(fit) identical(class(fit), "baldtr_evaluation")
  if (!is.list(fits) || !all(vapply(fits, is_single, logical(1)))) {
    abort("argument", "`fits` must be a list of results of `evaluate_regimes()`.")
  }
  lapply(fits, require_fit)
  pooled <- call_python(
    "pool",
    saved = field_of_each(fits, "inference"), estimands = field_of_each(fits, "estimand"),
    doubts = field_of_each(fits, "warnings", as.list)
  )
  pooled$estimates <- with_broom_names(as_tibble_from(pooled$estimates))
  pooled$warnings <- unique(unlist(lapply(fits, `[[`, "warnings")))
  pooled$fits <- unname(fits)
  result <- fits[[1]]
  result[names(pooled)] <- pooled
  structure(result, class = c("baldtr_pooled", "baldtr_evaluation"))
}

#' @export
summary.baldtr_pooled <- function(object, ...) {
  refuse_dots(...)
  structure(list(text = object$printout, estimates = object$estimates), class = "baldtr_summary")
}
