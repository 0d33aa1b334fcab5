# Records the arguments and defaults of the R functions that r_compat may mirror.
# A package that is not installed keeps the file that it has. Run from the repository's root.

chosen <- list(
  base = c("RNGkind", "rank", "sample", "sample.int", "scale", "set.seed", "summary"),
  stats = c(
    "AIC", "BIC", "binomial", "coef", "confint", "fitted", "gaussian", "logLik", "nobs", "predict",
    "rWishart", "rbeta", "rbinom", "rchisq", "residuals", "rexp", "rgamma", "rnorm", "rpois", "rt",
    "runif", "vcov"
  ),
  MASS = "mvrnorm",
  mvtnorm = c("dmvnorm", "dmvt", "rmvnorm", "rmvt")
)
whole <- c("XICOR", "copula", "mvtboost", "rstanarm", "stochtree")

# An argument without a default is null.
arguments <- function(f) {
  text <- lapply(formals(args(f)), function(default) deparse1(default, collapse = " "))
  text <- lapply(text, function(default) if (default == "") NA else gsub("\\s+", " ", default))
  setNames(text, as.character(names(text)))
}

# The function's own signature and, if it is an S4 generic, its methods' distinct ones.
signatures <- function(f) {
  methods <- if (is(f, "genericFunction")) lapply(findMethods(f), unRematchDefinition)
  unname(unique(lapply(c(list(f), methods), arguments)))
}

functions_of <- function(package) {
  space <- asNamespace(package)
  names <- chosen[[package]]
  if (is.null(names)) {
    registered <- getNamespaceInfo(space, "S3methods")[, 3]
    names <- c(getNamespaceExports(space), unlist(Filter(is.character, registered)))
  }
  found <- mget(unique(names), space, ifnotfound = list(NULL), inherits = TRUE)
  for (class in Filter(function(x) inherits(x, "R6ClassGenerator"), as.list(space))) {
    found[paste0(class$classname, "$", names(class$public_methods))] <- class$public_methods
  }
  found <- Filter(function(f) is.function(f) && !is.null(args(f)), found)
  found[sort(names(found), method = "radix")]
}

for (package in c(names(chosen), whole)) {
  if (!suppressMessages(requireNamespace(package, quietly = TRUE))) next
  functions <- functions_of(package)
  json <- vapply(functions, function(f) jsonlite::toJSON(signatures(f), auto_unbox = TRUE), "")
  lines <- paste0('"', names(functions), '":', json, collapse = ",\n")
  writeLines(c("{", lines, "}"), sprintf("tests/r_compat/recorded/signatures/%s.json", package))
}
