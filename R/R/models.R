#' Models for the propensity, censoring and outcome
#'
#' A plain formula is fitted at each step. These give other kinds of model:
#'
#' * `pooled()` fits one model to all steps together. Its formula may use `step`.
#' * `known()` gives probabilities that were fixed by design.
#' * `linear()` fits an outcome model by least squares, even where the value is a risk.
#' * `sklearn_model()` cross-fits a scikit-learn estimator. An estimator made through reticulate,
#'   such as a pipeline, can be given as it is.
#'
#' @section Models that you have fitted:
#' `propensity` and `censoring` also take a fitted binomial [glm()] or [mgcv::gam()], or a
#' [nnet::multinom()]. Its left side is the action or censoring column, and its other variables are
#' columns of the history. Fit it to the rows where there was a choice. Its probabilities count as
#' known, in the bootstrap too.
#'
#' @param formula A formula. See [regimes] for the names that it may use.
#' @param p Probabilities named by action, or a number or the name of a column with the probability
#'   of the action received. For censoring, it is the probability of staying.
#' @param name A class within scikit-learn, such as `"ensemble.RandomForestClassifier"`.
#' @param ... The class's arguments, by name. Whole numbers are passed as integers; write `I(1)`
#'   for Python's `1.0`.
#' @return A model for [evaluate_regimes()].
#' @examples
#' pooled(art ~ cd4 + factor(step))
#' known(c(drug = 2 / 3, placebo = 1 / 3))
#' linear(~ art * cd4)
#' @name models
NULL

#' @rdname models
#' @export
pooled <- function(formula) {
  new_spec("pooled", list(formula = capture_formula(formula)), "baldtr_model")
}

#' @rdname models
#' @export
known <- function(p) {
  new_spec("known", list(p = by_action(p)), "baldtr_model")
}

#' @rdname models
#' @export
linear <- function(formula) {
  new_spec("linear", list(formula = capture_formula(formula)), "baldtr_model")
}

#' @rdname models
#' @export
sklearn_model <- function(name, ...) {
  if (!reticulate::py_available() || !reticulate::py_module_available("sklearn")) {
    reticulate::py_require("scikit-learn>=1.6")
  }
  new_spec("sklearn_model", list(name = name, ...), "baldtr_model")
}
