#' Plot a result
#'
#' @param object,x A result of [evaluate_regimes()].
#' @param type What to draw:
#'   * `"values"`: a forest plot of [tidy()][tidy.baldtr_evaluation].
#'   * `"contrasts"`: a forest plot of [contrast_regimes()].
#'   * `"steps"`: the cumulative value at each step, with bands.
#'   * `"balance"`: a love plot of [balance()], with each term at its worst step.
#' @param ... Passed to the function that makes the table, such as `by`, `reference` or `scale`.
#' @return A ggplot object.
#' @examples
#' sim <- simulator("curved")
#' fit <- evaluate_regimes(simulate_trajectories(sim, n = 300), sim$regimes)
#' plot(fit)
#' plot(fit, "contrasts", by = "group")
#' plot(fit, "steps")
#' autoplot(fit, "balance") + ggplot2::theme_bw()
#' @export
plot.baldtr_evaluation <- function(x, type = "values", ...) {
  autoplot(x, type, ...)
}

#' @rdname plot.baldtr_evaluation
#' @export
autoplot.baldtr_evaluation <- function(object, type = "values", ...) {
  require_fit(object)
  plots <- list(
    values = plot_values, contrasts = plot_contrasts, steps = plot_steps, balance = plot_balance
  )
  if (!rlang::is_string(type, names(plots))) {
    abort("argument", "`type` must be one of ", toString(sQuote(names(plots), FALSE)), ".")
  }
  plots[[type]](object, ...) +
    ggplot2::theme_minimal() +
    ggplot2::theme(
      legend.position = "bottom",
      panel.grid.minor = ggplot2::element_blank(),
      panel.spacing = ggplot2::unit(1.5, "lines"),
      plot.title.position = "plot"
    )
}

plot_values <- function(fit, by = NULL, quantity = "value", ...) {
  forest(tidy(fit, by = by, quantity = quantity, ...), by) +
    value_labels(fit, quantity, x = axis_title(fit, "Estimate", ...))
}

plot_contrasts <- function(fit, scale = "difference", by = NULL, quantity = "value", ...) {
  table <- contrast_regimes(fit, scale = scale, by = by, quantity = quantity, ...)
  what <- switch(scale, difference = "Difference from", ratio = "Ratio to", "Odds ratio to")
  title <- axis_title(fit, paste(what, sQuote(table$reference[1], FALSE)), ...)
  forest(table, by) +
    ggplot2::geom_vline(xintercept = as.numeric(scale != "difference"), linetype = "dashed") +
    (if (scale != "difference") ggplot2::scale_x_log10()) +
    value_labels(fit, quantity, x = title)
}

forest <- function(table, by) {
  table <- in_given_order(table)
  panel <- names(table)[match("estimate", names(table)) - 1]
  plot <- ggplot2::ggplot(table, ggplot2::aes(.data$estimate, .data$regime)) +
    ggplot2::geom_pointrange(
      ggplot2::aes(xmin = .data$conf.low, xmax = .data$conf.high),
      position = ggplot2::position_dodge(0.5)
    ) +
    ggplot2::scale_y_discrete(limits = rev) +
    ggplot2::labs(y = NULL)
  if (nlevels(table$method) > 1) {
    # Dodging starts at the bottom, and the first method belongs on top.
    plot <- plot +
      ggplot2::aes(colour = .data$method, group = -as.integer(.data$method)) +
      ggplot2::labs(colour = NULL)
  }
  if (!is.null(by)) {
    plot <- plot + ggplot2::facet_wrap(ggplot2::vars(!!as.name(panel)), labeller = "label_both")
  }
  plot
}

plot_steps <- function(fit, quantity = "value", ...) {
  table <- in_given_order(tidy(fit, by = "step", quantity = quantity, ...))
  ggplot2::ggplot(table, ggplot2::aes(.data$step, .data$estimate, colour = .data$regime)) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$conf.low, ymax = .data$conf.high, fill = .data$regime),
      alpha = 0.15, colour = NA
    ) +
    ggplot2::geom_line() +
    ggplot2::geom_point() +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    (if (nlevels(table$method) > 1) ggplot2::facet_wrap("method")) +
    value_labels(
      fit, quantity,
      x = "Step", y = axis_title(fit, "Up to each step", ...), colour = NULL, fill = NULL
    )
}

plot_balance <- function(fit, ...) {
  table <- in_given_order(balance(fit, ...))
  if (!nrow(table)) {
    abort("argument", "There is no balance to plot: no covariate varies among the subjects.")
  }
  stacked <- rbind(
    tibble::tibble(table, weighting = "Before weighting", smd = abs(table$smd_before)),
    tibble::tibble(table, weighting = "After weighting", smd = abs(table$smd_after))
  )
  stacked <- stacked[order(-stacked$smd), ]
  panels <- c("regime", if (nlevels(table$method) > 1) "method", intersect("action", names(table)))
  worst <- stacked[!duplicated(stacked[c(panels, "term", "weighting")]), ]
  worst$term <- factor(worst$term, rev(unique(worst$term)))
  worst$weighting <- factor(worst$weighting, c("Before weighting", "After weighting"))
  ggplot2::ggplot(worst, ggplot2::aes(.data$smd, .data$term)) +
    ggplot2::geom_vline(xintercept = 0.1, linetype = "dashed") +
    ggplot2::geom_point(ggplot2::aes(colour = .data$weighting, shape = .data$weighting), size = 2) +
    ggplot2::scale_shape_manual(values = c(1, 16)) +
    ggplot2::expand_limits(x = 0) +
    ggplot2::facet_grid(ggplot2::vars(!!!rlang::syms(panels[-1])), ggplot2::vars(.data$regime)) +
    ggplot2::labs(
      x = "Absolute standardised difference, at the worst step",
      y = NULL, colour = NULL, shape = NULL
    )
}

in_given_order <- function(table) {
  for (name in c("regime", "method")) {
    table[[name]] <- factor(table[[name]], unique(table[[name]]))
  }
  table
}

axis_title <- function(fit, what, ...) {
  options <- list(...)
  level <- c(options$conf.level, options$level, fit$inference$level)[1]
  kind <- if (isTRUE(options$simultaneous)) "simultaneous "
  paste0(what, ", with ", kind, 100 * level, "% interval")
}

# A picture travels without the warnings that were printed beside it.
value_labels <- function(fit, quantity, ...) {
  title <- if (quantity == "rmst") "Restricted mean survival, in steps" else fit$estimand
  ggplot2::labs(
    subtitle = paste(strwrap(title, 60), collapse = "\n"),
    caption = if (length(fit$warnings)) "This result has warnings: print it to read them.",
    ...
  )
}
