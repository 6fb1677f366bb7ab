#' Report what is installed, and how to mend it
#'
#' baldtr carries its own Python code, and needs Python with a few packages. Where no Python is
#' configured, reticulate fetches them at the first call. Where one is, as by `RETICULATE_PYTHON`
#' or an active virtual environment, nothing is installed into it.
#'
#' @return A list that prints as a report: `ok`, the versions of `baldtr` and `reticulate`, the
#'   `python` in use, a tibble of `packages`, and the `problem` and its `remedy`, if there is one.
#' @examples
#' baldtr_status()
#' @export
baldtr_status <- function() {
  outcome <- tryCatch(import_bridge(), error = identity)
  python_status(if (inherits(outcome, "error")) outcome)
}

python_status <- function(error) {
  config <- if (reticulate::py_available()) reticulate::py_config()
  wanted <- c(python_packages, "scikit-learn>=1.6")
  packages <- tibble::tibble(
    package = sub(">=.*", "", wanted),
    needed = sub(".*>=", "", wanted),
    installed = if (is.null(config)) NA_character_ else installed_versions(.data$package),
    optional = !wanted %in% python_packages
  )
  release <- numeric_version(sub("^([0-9.]*[0-9]).*", "\\1", packages$installed), strict = FALSE)
  lacking <- wanted[!packages$optional & (is.na(release) | release < packages$needed)]
  finding <- diagnose(config, lacking, error)
  structure(
    list(
      ok = is.null(finding),
      baldtr = utils::packageVersion("baldtr"),
      reticulate = utils::packageVersion("reticulate"),
      python = config$python,
      python_version = config$version,
      packages = packages,
      problem = finding[1],
      remedy = finding[2]
    ),
    class = "baldtr_status"
  )
}

installed_versions <- function(packages) {
  vapply(packages, USE.NAMES = FALSE, FUN.VALUE = "", function(package) {
    tryCatch(
      reticulate::import("importlib.metadata")$version(package),
      error = function(error) NA_character_
    )
  })
}

# A problem and its remedy, or NULL.
diagnose <- function(config, lacking, error) {
  managed <- paste(
    "Or restart R and run Sys.setenv(RETICULATE_PYTHON = \"managed\") first, and reticulate",
    "fetches all that baldtr needs."
  )
  cause <- if (!is.null(error)) sub("\nRun .*py_last_error.*", "", conditionMessage(error))
  if (is.null(config)) {
    return(c(
      paste("Python could not be started:", cause),
      paste0(
        "The first start needs the internet, or Python and a mirror of PyPI. Without those, set ",
        "RETICULATE_PYTHON to a Python ",
        python_version, " or later that has ", toString(python_packages), ", and restart R."
      )
    ))
  }
  if (config$version < python_version) {
    return(c(
      paste0("This Python is ", config$version, ", and baldtr needs ", python_version, "."),
      paste("Set RETICULATE_PYTHON to a newer one, and restart R.", managed)
    ))
  }
  if (length(lacking)) {
    install <- paste(c(shQuote(config$python), "-m pip install", shQuote(lacking)), collapse = " ")
    return(c(
      paste0("This Python lacks ", toString(lacking), "."),
      paste0("In a terminal, run\n  ", install, "\nand restart R. ", managed)
    ))
  }
  if (!is.null(error)) {
    c(paste("baldtr could not be loaded:", cause), paste("Install baldtr again.", managed))
  }
}

#' @export
format.baldtr_status <- function(x, ...) {
  found <- ifelse(is.na(x$packages$installed), "not installed", x$packages$installed)
  remark <- ifelse(x$packages$optional, " (optional)", "")
  c(
    paste0("baldtr ", x$baldtr, ", with reticulate ", x$reticulate),
    if (!is.null(x$python)) {
      c(
        paste0("Python ", x$python_version, " at ", x$python),
        paste0("  ", format(x$packages$package), " ", found, remark)
      )
    },
    if (x$ok) "Everything that baldtr needs is in place." else c(x$problem, x$remedy)
  )
}

#' @export
print.baldtr_status <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}
