# Records what each script in r_compat/analyses prints. Run from the repository's root.
# A script that quits for want of a package keeps the file that it has.

plain <- function(value) {
  if (is.data.frame(value) && !all(sapply(value, is.numeric))) return(lapply(value, as.vector))
  if (is.data.frame(value) || is.matrix(value)) unname(as.matrix(value)) else as.vector(value)
}

record <- function(script) {
  printed <- list()
  scope <- new.env()
  scope$print <- function(value) printed[[deparse(substitute(value))]] <<- plain(value)
  scope$quit <- function() invokeRestart("keep")
  source(script, scope)
  json <- vapply(printed, jsonlite::toJSON, "", digits = I(12))
  lines <- paste0('"', names(json), '":', json, collapse = ",\n")
  name <- sub("R$", "json", basename(script))
  writeLines(c("{", lines, "}"), file.path("tests", "analyses", "recorded", name))
}

for (script in Sys.glob("r_compat/analyses/*.R")) {
  withRestarts(record(script), keep = function() message(script, " lacks a package: not recorded"))
}
