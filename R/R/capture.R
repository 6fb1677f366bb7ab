# Variables are copied when a regime or model is made, so that a loop cannot change them later.

# Attached packages are not searched: `T`, `time` or `precip` is more likely a misspelt column.
workspace_values <- function(names, env) {
  values <- list()
  while (length(names) && !identical(env, emptyenv()) && !identical(env, baseenv())) {
    if (!identical(env, .BaseNamespaceEnv)) {
      here <- names[vapply(names, exists, TRUE, envir = env, inherits = FALSE)]
      for (name in here) {
        values[[name]] <- tryCatch(get(name, env, inherits = FALSE), error = function(error) NULL)
      }
      names <- setdiff(names, here)
    }
    env <- if (identical(env, globalenv())) emptyenv() else parent.env(env)
  }
  values
}

capture_formula <- function(formula, condition = FALSE) {
  if (!inherits(formula, "formula")) {
    return(formula)
  }
  if (condition && length(formula) != 2) {
    abort("formula", "A condition has nothing left of its `~`, as in ~ cd4 < 500.")
  }
  env <- if (is.null(environment(formula))) emptyenv() else environment(formula)
  right <- formula[[length(formula)]]
  values <- workspace_values(all.vars(right), env)
  structure(
    list(
      left = if (length(formula) == 3) formula[[2]],
      right = right,
      values = Filter(Negate(is.function), values),
      condition = condition
    ),
    class = "baldtr_formula"
  )
}

format_formula <- function(x) {
  short <- Filter(function(value) is.atomic(value) && length(value) <= 5, x$values)
  known <- sprintf("%s = %s", names(short), vapply(short, function(v) toString(format(v)), ""))
  text <- trimws(paste(if (!is.null(x$left)) deparse1(x$left), "~", deparse1(x$right)))
  if (length(known)) paste0(text, " [", paste(known, collapse = "; "), "]") else text
}

capture_function <- function(f, expression = NULL, node = "function") {
  if (!is.function(f)) {
    abort("argument", "Give a function, such as function(h) ifelse(h$cd4 < 500, 1, 0).")
  }
  name <- if (is.name(expression)) as.character(expression) else ""
  structure(list(f = freeze(f), name = name, node = node), class = "baldtr_function")
}

# The function with its own copy of each variable and helper function that it names.
freeze <- function(f, enclosing = list()) {
  env <- environment(f)
  if (is.null(env) || isNamespace(env) || isS4(f) || any(vapply(enclosing, identical, TRUE, f))) {
    return(f)
  }
  code <- as.call(c(as.name("{"), Filter(Negate(rlang::is_missing), formals(f)), body(f)))
  used <- setdiff(all.names(code), c(names(formals(f)), assigned_outside(code), "..."))
  values <- lapply(workspace_values(used, env), function(value) {
    if (is.function(value) && !is.object(value)) freeze(value, c(enclosing, f)) else value
  })
  environment(f) <- list2env(values, parent = env)
  f
}

assigned_outside <- function(code) {
  if (!is.call(code)) {
    return(character())
  }
  parts <- Filter(Negate(rlang::is_missing), as.list(code))
  own <- if (rlang::is_call(code, "<<-")) all.vars(code[[2]])[1]
  c(own, unlist(lapply(parts, assigned_outside)))
}
