#' Write a simulator of your own
#'
#' `process` is run once for each sample, and once more under each regime to find its true value.
#' It is given a `world`, with the number of subjects `n`, the `steps`, and these functions, whose
#' arguments hold one value per subject or one for all:
#'
#' * `normal(sd)` and `flip(chance)` draw from the sample's own seeded generator.
#' * `baseline(...)` records columns that are fixed per subject.
#' * `measure(...)` starts a step, and records its covariates.
#' * `choose(chance, labels, free)` gives the action: under usual care it is drawn from the chance
#'   of the second label, or from a matrix with a column per label. `dose(natural)` gives a dose.
#' * `lose(cause, chance, before_decision)` censors subjects, and `close(chance)` ends follow-up
#'   after the reward.
#' * `earn(reward, name)` records the reward. `stop(name, chance, counts)` ends trajectories with a
#'   flag, which `counts` if it is the event of interest.
#' * `note(name, values)` records any other column.
#'
#' @param name A name for the simulator.
#' @param process A function of the world.
#' @param n The usual number of subjects.
#' @param n_steps The number of steps.
#' @param regimes A named list of [regimes].
#' @param options A list of the arguments of [trajectories()] for its data, whose columns are `id`,
#'   `t`, `A`, `R` and those that `process` records.
#' @param propensity A correct propensity model, if there is one.
#' @return A [simulator()].
#' @examples
#' process <- function(world) {
#'   for (step in world$steps) {
#'     x <- world$normal()
#'     world$measure(x = x)
#'     action <- world$choose(plogis(x))
#'     world$earn(action * x + world$normal())
#'   }
#' }
#' sim <- simulator_custom(
#'   "mine", process,
#'   n = 200, n_steps = 2,
#'   regimes = list(when_high = regime_rule(~ x > 0)), options = list(covariates = "x")
#' )
#' true_value(sim, "when_high", n = 10000)
#' @export
simulator_custom <- function(name, process, n, n_steps, regimes, options, propensity = NULL) {
  arguments <- own_arguments()
  arguments$process <- capture_function(process, node = "process")
  arguments$regimes <- as_regime_list(regimes)
  if (!rlang::is_named(arguments$regimes)) {
    abort("argument", "`regimes` must be a named list.")
  }
  for (listed in intersect(c("covariates", "baseline"), names(options))) {
    arguments$options[[listed]] <- as.list(options[[listed]])
  }
  arguments["propensity"] <- list(capture_formula(propensity))
  new_simulation(new_spec("simulator_custom", arguments, NULL), options)
}

as_world <- function(world) {
  drive <- function(name, values) {
    options <- Map(world_argument, values, names(values) == "labels")
    result <- call_python("drive_world", world = world, name = name, options = mapping(options))
    if (!is.null(result)) unpack_column(result)
  }
  list(
    n = world$n,
    steps = seq_len(reticulate::py_len(reticulate::py_get_attr(world, "steps"))),
    normal = function(sd = 1) drive("normal", own_arguments()),
    flip = function(chance) drive("flip", own_arguments()),
    baseline = function(...) drive("baseline", list(...)),
    measure = function(...) drive("measure", list(...)),
    choose = function(chance, labels = c(0, 1), free = TRUE) drive("choose", own_arguments()),
    dose = function(natural) drive("dose", own_arguments()),
    note = function(name, values) drive("note", own_arguments()),
    lose = function(cause, chance, before_decision = FALSE) drive("lose", own_arguments()),
    close = function(chance) drive("close", own_arguments()),
    earn = function(reward, name = "R") drive("earn", own_arguments()),
    stop = function(name, chance, counts = FALSE) drive("stop", own_arguments())
  )
}

world_argument <- function(value, is_list) {
  if (is_list || length(value) == 1) {
    return(to_wire(value))
  }
  as.array(if (is.factor(value)) as.character(value) else value)
}
