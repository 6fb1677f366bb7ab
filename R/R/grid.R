#' Put irregular visits on a regular grid
#'
#' @inheritParams trajectories
#' @param every The length of an interval: a `difftime`, or a number of days for dates, or else a
#'   number in the units of `time`.
#' @param origin A column with the start of each subject's first interval; by default their first
#'   visit.
#' @param several For several visits in an interval, `"error"` or `"first"`: the first visit's
#'   action and covariates, with the rewards and flags of all.
#' @param gaps For an interval with no visit, `"error"` or `"carry"`: a row with the latest action,
#'   and missing covariates and reward.
#' @return A tibble of the named columns, with one row per subject and interval. `time` is the
#'   interval's number, `n_visits` counts its visits, and `visited` says whether an action could be
#'   chosen in it.
#' @examples
#' visits <- data.frame(
#'   id = 1, t = as.Date("2020-01-01") + c(0, 33, 95), x = 1:3, A = c(0, 1, 1), R = 0
#' )
#' regular_grid(visits, every = 30, covariates = "x", gaps = "carry")
#' @export
regular_grid <- function(df, every, covariates, id = "id", time = "t", action = "A", reward = "R",
                         baseline = NULL, outcome = NULL, event = NULL, competing = NULL,
                         censored = NULL, ended = NULL, sampling_weight = NULL, cluster = NULL,
                         origin = NULL, several = "error", gaps = "error") {
  options <- lapply(own_arguments("df"), function(x) if (is.list(x)) unlist(x) else x)
  frame <- own_copy(df)
  clock <- if (rlang::is_string(time)) frame[[time]]
  if (inherits(clock, "difftime")) {
    if (inherits(every, "difftime")) {
      options$every <- as.numeric(every, units = units(clock))
    }
    if (rlang::is_string(origin) && inherits(frame[[origin]], "difftime")) {
      units(frame[[origin]]) <- units(clock)
    }
  }
  grid <- call_python("regular_grid", df = frame_node(frame), options = to_wire(options))
  as_user_frame(grid, column_types(frame[names(frame) != time]))
}
