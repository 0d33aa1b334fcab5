# Records R's draws after set.seed. Each call is written so that it is also valid Python.
# Run from the repository's root.

library(MASS)
library(mvtnorm)
sample_int <- sample.int
weights <- function(n, kinds) (seq_len(n) * 37) %% kinds
covariance <- function(p) 0.6^abs(outer(1:p, 1:p, "-")) * outer(1:p, 1:p)

laws <- c(
  "runif(20000)", "runif(9, c(0, 1, 2), 2)", "runif(c(5, 5, 5))", "runif(2.9)",
  "rnorm(20000)", "rnorm(9, c(1, 2), c(0, 1, 3))", "rexp(20000, 3)", "rexp(4, c(Inf, 1))",
  sprintf("rgamma(20000, %g)", c(0, 0.01, 0.5, 0.99, 1, 1.3, 3.686, 5, 13.022, 14, 1e9)),
  "rgamma(999, c(0.5, 2, 20), rate = c(1, 3))", "rgamma(9, 2, scale = 3)",
  "rchisq(999, 3)", "rchisq(999, 3, 2)", "rchisq(999, 0, ncp = 50)",
  sprintf("rt(20000, %g)", c(0.7, 2, 5, 60, Inf)), "rt(98, c(3, 9), ncp = 1)",
  sprintf(
    "rbeta(20000, %g, %g)",
    c(0.001, 0.5, 1, 0.3, 4, 1, 2, 2, 70, 0, Inf, 0, Inf),
    c(0.002, 0.5, 1, 4, 0.3, 3, 2, 7, 1.5, 0, Inf, 1, 1)
  ),
  "rbeta(999, c(0.5, 3), c(2, 4, 0.1))", "rbeta(99, 2, 3, 0)", "rbeta(99, 2, 3, ncp = 4)",
  sprintf(
    "rbinom(20000, %g, %g)",
    c(1, 1, 10, 59, 60, 100, 300, 1000, 1e4, 1e6, 2e9, 5, 0),
    c(0.3, 0.7, 0.5, 0.5, 0.5, 0.69, 0.5, 0.1, 0.5, 0.3, 1e-8, 1, 0.5)
  ),
  "rbinom(999, c(1, 20, 500), weights(10, 11) / 10)", "rbinom(150, 40, 0.4)",
  sprintf("rpois(20000, %g)", c(0, 0.1, 3, 9.9, 10, 15, 100, 1e6)), "rpois(999, c(2, 30))",
  "rWishart(50, 6.5, covariance(4))", "rWishart(1, 1, covariance(1))", "rWishart(3, 30, covariance(12))",
  sprintf("rmvnorm(9, c(1, 2, 3), covariance(3), '%s')", c("eigen", "svd", "chol")),
  "rmvnorm(9, c(1, 2))", "rmvnorm(9, sigma = covariance(3), pre0 = TRUE)",
  "rmvt(9)", "rmvt(9, covariance(3), 4, c(1, 2, 3), method = 'chol')",
  "rmvt(9, covariance(2), 4, c(1, 2), 'Kshirsagar')", "rmvt(9, covariance(2), 0, c(1, 2))",
  "dmvnorm(rmvt(9), c(1, 2), covariance(2))", "dmvnorm(c(1, 2, 3), log = TRUE)",
  "dmvt(rmvt(9), c(1, 2), covariance(2), 4.5)", "dmvt(c(1, 2), df = 0, log = FALSE)",
  "mvrnorm(1, 5, 4)", "scale(rmvt(9))", "scale(rmvt(9), FALSE)", "scale(rmvt(9), c(1, 2), c(3, 4))",
  sprintf(
    "rank(c(3, NA, 1, 3, NA, 3, 0, 1), %s, '%s')",
    c("TRUE", "FALSE", "NA", "'keep'"),
    rep(c("average", "first", "last", "random", "max", "min"), each = 4)
  )
)
samples <- c(
  "sample(1)", "sample(10)", "sample(70000)", "sample(1e6, 100)", "sample(2e7, 20000)",
  "sample(1e10, 100)", "sample(6, 20000, TRUE)", "sample(65536, 999, TRUE)", "sample(10, 7.5)",
  "sample(2147483648, 99, TRUE)", "sample(c(5, 7, 9, 11), 3)", "sample_int(99, 49, useHash = TRUE)",
  sprintf("sample(%d, 20000, TRUE, weights(%1$d, %d))", rep(c(5, 150, 900), 2), rep(c(4, 997), each = 3)),
  sprintf("sample(%d, %1$d / 2, FALSE, weights(%1$d, %d))", rep(c(8, 900), 2), rep(c(4, 997), each = 2)),
  "sample(900, 1, prob = weights(900, 997))", "sample(30, prob = 1e-9 ** weights(30, 31))"
)

# A long result is kept as its first values and a weighted sum of all, with the next uniform.
record <- function(call, kind) {
  suppressWarnings(set.seed(2024, sample.kind = kind))
  value <- eval(str2lang(call))
  digest <- sum(as.double(value) * sqrt(seq_along(value)), na.rm = TRUE)
  shape <- if (is.null(dim(value))) length(value) else dim(value)
  first <- head(as.double(value), 8)
  entry <- list(call = call, kind = kind, shape = I(shape), first = I(first), digest = digest)
  jsonlite::toJSON(c(entry, after = runif(1)), auto_unbox = TRUE, digits = I(17), na = "null")
}

lines <- c(mapply(record, c(laws, samples), "Rejection"), mapply(record, samples, "Rounding"))
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "tests/r_compat/recorded/random.json")
