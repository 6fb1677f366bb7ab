#' Kernels for balancing weights
#'
#' With a kernel given, the weights never see an outcome, and can be fixed in an analysis plan.
#' Kernels combine with `+` and `*`, and scale by a positive number.
#'
#' @param gamma The factor on squared distances or inner products. By default, one over twice the
#'   total variance of the coordinates.
#' @param standardize Whether to scale each covariate to unit variance first.
#' @param history How many earlier steps the kernel sees; `NULL` is all.
#' @param action_history How many earlier actions must match exactly.
#' @param nu The smoothness: 0.5, 1.5 or 2.5.
#' @param degree The highest moment to balance.
#' @return A kernel for [evaluate_regimes()].
#' @examples
#' kernel_gaussian(history = 1) + 0.5 * kernel_linear()
#' @name kernels
NULL

#' @rdname kernels
#' @export
kernel_gaussian <- function(gamma = NULL, standardize = TRUE, history = NULL, action_history = 0) {
  new_kernel("kernel_gaussian", own_arguments())
}

#' @rdname kernels
#' @export
kernel_matern <- function(gamma = NULL, standardize = TRUE, history = NULL, action_history = 0,
                          nu = 2.5) {
  new_kernel("kernel_matern", own_arguments())
}

#' @rdname kernels
#' @export
kernel_linear <- function(gamma = NULL, standardize = TRUE, history = NULL, action_history = 0) {
  new_kernel("kernel_linear", own_arguments())
}

#' @rdname kernels
#' @export
kernel_polynomial <- function(degree = 2, gamma = NULL, standardize = TRUE, history = NULL,
                              action_history = 0) {
  new_kernel("kernel_polynomial", own_arguments())
}

new_kernel <- function(maker, arguments) {
  require_flag(arguments$standardize, "standardize")
  new_spec(maker, arguments, "baldtr_kernel")
}

require_flag <- function(value, argument) {
  if (!rlang::is_bool(value)) {
    abort("argument", "`", argument, "` must be TRUE or FALSE, not ", deparse1(value), ".")
  }
}

#' @export
Ops.baldtr_kernel <- function(e1, e2) {
  operator <- get(".Generic")
  parts <- if (nargs() == 2) list(left = e1, right = e2)
  kernel <- vapply(parts, inherits, TRUE, "baldtr_kernel")
  number <- vapply(parts, function(part) is.numeric(part) && length(part) == 1, TRUE)
  if (!length(parts) || !switch(operator, "+" = all(kernel), "*" = all(kernel | number), FALSE)) {
    abort("argument", "A kernel can be added to a kernel, or multiplied by a kernel or a number.")
  }
  new_spec(operator, parts, "baldtr_kernel")
}
