# Which variables matter: a spike and slab for a linear model, and fitting a forest's fit.
library(mvtnorm)
set.seed(1)

n <- 100
p <- 10
X <- matrix(rnorm(n * p), n)
truth <- c(2, -1, 0.5, rep(0, p - 3))
y <- c(X %*% truth) + rnorm(n, sd = 2)
draw_variance <- function(b) 1 / rgamma(1, 1 + n / 2, 1 + sum((y - X %*% b)^2) / 2)

# Every coefficient has a standard normal prior.
dense <- matrix(0, 400, p)
variance <- 1
for (sweep in 1:400) {
  V <- solve(crossprod(X) / variance + diag(p))
  dense[sweep, ] <- rmvnorm(1, V %*% crossprod(X, y) / variance, V)
  variance <- draw_variance(dense[sweep, ])
}

# A coefficient is zero, or comes from a slab on the data's scale. The odds are found in logs.
sparse <- matrix(0, 400, p)
slab <- var(y) / apply(X, 2, var)
b <- numeric(p)
share <- 0.5
for (sweep in 1:400) {
  for (j in 1:p) {
    b[j] <- 0
    v <- 1 / (sum(X[, j]^2) / variance + 1 / slab[j])
    m <- v * sum(X[, j] * (y - X %*% b)) / variance
    log_odds <- qlogis(share) + (log(v / slab[j]) + m^2 / v) / 2
    if (runif(1) < plogis(log_odds)) b[j] <- rnorm(1, m, sqrt(v))
  }
  variance <- draw_variance(b)
  share <- rbeta(1, 1 + sum(b != 0), 1 + sum(b == 0))
  sparse[sweep, ] <- b
}
inclusion <- colMeans(sparse[-(1:100), ] != 0)
estimates <- rbind(qr.solve(X, y), colMeans(dense[-(1:100), ]), colMeans(sparse[-(1:100), ]))
errors <- sqrt(colMeans((t(estimates) - truth)^2))
print(inclusion)
print(errors)

if (!requireNamespace("stochtree", quietly = TRUE)) quit()
library(stochtree)
library(rpart)

# Daily riders at a Chicago station, by weather, games and day of the week.
Chicago <- as.data.frame(modeldata::Chicago)
X <- Chicago[, c("temp", "humidity", "pressure", "wind", "percip", "Bulls_Home", "Cubs_Home")]
days <- c("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
X[days] <- outer(days[as.POSIXlt(Chicago$date)$wday + 1], days, "==") + 0
X$year <- as.POSIXlt(Chicago$date)$year + 1900
train <- sample(nrow(X), 4000)
model <- bart(X[train, ], Chicago$ridership[train], X_test = X[-train, ],
              num_gfr = 10, num_burnin = 100, num_mcmc = 50,
              general_params = list(num_chains = 4, random_seed = 1),
              mean_forest_params = list(num_trees = 50))
fitted <- rowMeans(model$y_hat_train)
held_out <- rowMeans(model$y_hat_test)
rmse <- sqrt(mean((Chicago$ridership[-train] - held_out)^2))
print(rmse)

# The nonlinvarsel package is on no registry, so rpart does the forward search of its vsf here.
big_tree <- function(columns) {
  rpart(fitted ~ ., X[train, columns, drop = FALSE],
        minsplit = 10, minbucket = 3, cp = 1e-5, xval = 0, maxcompete = 0, maxsurrogate = 0)
}
chosen <- NULL
R2 <- NULL
for (step in 1:4) {
  others <- setdiff(names(X), chosen)
  scores <- sapply(others, function(one) cor(fitted, predict(big_tree(c(chosen, one))))^2)
  chosen <- c(chosen, others[which.max(scores)])
  R2 <- c(R2, max(scores))
}
print(chosen)
print(R2)

# That score is in sample, and rises for noise too. Other rows show what each variable adds.
held_out_R2 <- sapply(1:4, function(k) cor(held_out, predict(big_tree(chosen[1:k]), X[-train, ]))^2)
print(held_out_R2)

# The chosen variables' effects come from projecting each draw, with no second fit to the riders.
slopes <- qr.solve(cbind(1, as.matrix(X[train, chosen])), model$y_hat_train)[-1, ]
effects <- apply(slopes, 1, quantile, c(0.05, 0.5, 0.95))
print(effects)
