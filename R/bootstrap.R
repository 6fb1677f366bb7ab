# pkgbuild runs this before it builds. Where the clone has no symbolic links, as is usual on
# Windows, the link to the Python code is a small text file, and a copy takes its place.
link <- file.path("inst", "python", "baldtr")
original <- file.path("..", "baldtr")
if (!dir.exists(link) && dir.exists(original)) {
  unlink(link)
  dir.create(dirname(link), recursive = TRUE, showWarnings = FALSE)
  stopifnot(file.copy(original, dirname(link), recursive = TRUE))
}
