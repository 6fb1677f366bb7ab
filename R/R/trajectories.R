#' Describe longitudinal data
#'
#' One row is one decision. Within a row, covariates are measured, the action is taken, the subject
#' is censored or not, and the reward is observed. Rows may come in any order. Data that could mean
#' two things give an error that names the argument which settles it.
#'
#' Formulas and regimes see dates and times as days since 1970, a `difftime` in its own units, and
#' a haven-labelled column as its codes.
#'
#' @param df A data frame, tibble or data.table. It is copied, and its grouping is ignored.
#' @param covariates The names of time-varying columns, known before the row's action. May be
#'   `NULL`.
#' @param id The subject's column, or several for ids that are unique only within a site.
#' @param time A column of numbers, dates or an ordered factor.
#' @param action The treatment column.
#' @param reward A column of per-step rewards. The value is their expected sum.
#' @param baseline Columns that are fixed per subject.
#' @param outcome In place of `reward`, one outcome per subject, on its last row or on all. The
#'   value is its mean.
#' @param event In place of `reward`, a flag that ends a trajectory. The value is its risk.
#' @param competing A flag for an event that rules `event` out.
#' @param censored One flag per cause, true on the row where follow-up is lost.
#' @param ended A flag, true on the row after which nothing more can be earned.
#' @param early_end What a stop with no flag means: `"error"`, `"ended"` or `"censored"`.
#' @param horizon The number of steps to use; all by default.
#' @param steps `"time"` makes each distinct time a step; `"order"` makes each subject's k-th row
#'   step k.
#' @param decision A flag, true on rows where a choice was made.
#' @param absorbing An action that is kept once taken.
#' @param initial_action The action before step 1: a value, or a baseline column.
#' @param allowed Flag columns named by action, as in `c(surgery = "operable")`, or a list column
#'   of each row's allowed actions.
#' @param missing For missing covariates, `"error"` or `"carry"` (forward, with an indicator).
#' @param missing_reward For missing rewards on uncensored rows, `"error"`, `"zero"` or `"weight"`.
#' @param action_type `"discrete"` or `"continuous"`; inferred where that is plain.
#' @param sampling_weight A column of positive weights, one per subject.
#' @param cluster A column that groups subjects who are not independent.
#' @return Data for [evaluate_regimes()]. Its `summary()` is a tibble of counts by step.
#' @examples
#' data <- trajectories(
#'   baldtr_cohort(),
#'   id = "patient", time = "visit", action = "art", event = "died",
#'   covariates = c("cd4", "viral_load"), baseline = c("age", "sex"),
#'   censored = "dropout", absorbing = 1, initial_action = 0
#' )
#' data
#' summary(data)
#' @export
trajectories <- function(df, covariates, id = "id", time = "t", action = "A", reward = "R",
                         baseline = NULL, outcome = NULL, event = NULL, competing = NULL,
                         censored = NULL, ended = NULL, early_end = "error", horizon = NULL,
                         steps = "time", decision = NULL, absorbing = NULL, initial_action = NULL,
                         allowed = NULL, missing = "error", missing_reward = "error",
                         action_type = NULL, sampling_weight = NULL, cluster = NULL) {
  options <- own_arguments("df")
  options <- lapply(options, function(option) if (is.list(option)) unlist(option) else option)
  options["allowed"] <- list(by_action(allowed))
  new_trajectories(df, options, wide = FALSE)
}

#' Describe data with one row per subject
#'
#' Each per-step argument names one column for each step, with `NA` at a step that has none.
#' Columns that differ only in their step number, such as `L_1` and `L_2`, become one column `L`.
#'
#' @inheritParams trajectories
#' @param action,reward,event,competing,ended,decision One column per step; see [trajectories()].
#' @param covariates A named list with one column per step in each entry, or an unnamed list with
#'   the columns of each step.
#' @param censored One column per step, or a list of such, named by cause.
#' @param allowed One column per step, or a list of such, named by action.
#' @param id The subject's column. Without it, subjects are numbered from 1.
#' @param ... Other arguments of [trajectories()], by name.
#' @inherit trajectories return
#' @examples
#' set.seed(1)
#' wide <- data.frame(
#'   L1 = rnorm(100), A1 = rbinom(100, 1, 0.5), L2 = rnorm(100), A2 = rbinom(100, 1, 0.5),
#'   Y = rnorm(100)
#' )
#' trajectories_from_wide(
#'   wide,
#'   action = c("A1", "A2"), covariates = list(L = c("L1", "L2")), outcome = "Y"
#' )
#' @export
trajectories_from_wide <- function(df, action, covariates, reward = NULL, outcome = NULL,
                                   event = NULL, competing = NULL, censored = NULL, ended = NULL,
                                   decision = NULL, allowed = NULL, id = NULL, baseline = NULL,
                                   ...) {
  options <- c(own_arguments("df"), passed_on(list(...), trajectories))
  new_trajectories(df, options, wide = TRUE)
}

passed_on <- function(dots, to) {
  do.call(refuse_dots, dots[!rlang::names2(dots) %in% names(formals(to))], quote = TRUE)
  dots
}

new_trajectories <- function(df, options, wide) {
  stored <- list(frame = own_copy(df), wide = wide, options = to_wire(options))
  read <- read_data(stored)
  read$notes <- as.character(read$notes)
  new_stored(c(stored, read), "baldtr_trajectories")
}

read_data <- function(data, ...) {
  df <- frame_node(data$frame)
  call_python("read_data", wide = data$wide, df = df, options = data$options, ...)
}

# The key under which Python holds these data, which it reads again if it no longer does.
live_data <- function(data) {
  require_data(data)
  if (!bridge()$live$holds(data$key)) {
    read_data(data, key = data$key, .quiet = TRUE)
  }
  data$key
}

data_scope <- function(data) {
  list(columns = c(names(data$frame), data$columns), types = column_types(data$frame))
}

#' @export
print.baldtr_trajectories <- function(x, ...) {
  writeLines(call_python("describe_data", key = live_data(x)))
  invisible(x)
}

#' @export
summary.baldtr_trajectories <- function(object, ...) {
  refuse_dots(...)
  table <- as_user_frame(call_python("summarise_data", key = live_data(object)))
  if (!object$wide && identical(option_of(object, "steps"), "time")) {
    table$time <- as_type(table$time, object$frame[[option_of(object, "time")]][0])
  }
  table
}

option_of <- function(stored, name) {
  stored$options$values[[match(name, stored$options$keys)]]
}
