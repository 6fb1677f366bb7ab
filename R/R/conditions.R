as_condition <- function(described, type) {
  structure(
    list(message = described$message, call = NULL),
    class = c(unlist(described$classes), paste0("baldtr_", type), type, "condition")
  )
}

abort <- function(kind, ...) {
  described <- list(message = paste0(...), classes = sprintf("baldtr_%s_error", kind))
  stop(as_condition(described, "error"))
}

# A misspelt argument that `...` swallowed would give a plausible table of something else.
refuse_dots <- function(...) {
  if (...length()) {
    given <- rlang::names2(substitute(...()))
    shown <- ifelse(nzchar(given), paste0("`", given, "`"), "one without a name")
    abort("argument", "Unknown argument: ", toString(shown), ".")
  }
}

# The arguments of the calling function, by name.
own_arguments <- function(except = NULL) {
  frame <- parent.frame()
  declared <- formals(sys.function(sys.parent()))
  wanted <- setdiff(names(declared), c(except, "..."))
  for (name in wanted[vapply(declared[wanted], rlang::is_missing, TRUE)]) {
    if (eval(call("missing", as.name(name)), frame)) {
      abort("argument", "`", name, "` must be given.")
    }
  }
  lapply(rlang::set_names(wanted), get, envir = frame)
}
