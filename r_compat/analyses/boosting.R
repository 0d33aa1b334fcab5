# Boosted trees for cars' mileage in the city and on the highway, with mvtboost 0.5.0.
if (!requireNamespace("mvtboost", quietly = TRUE)) quit()
library(mvtboost)
set.seed(1)

mpg <- as.data.frame(unclass(ggplot2::mpg), stringsAsFactors = TRUE)
Y <- as.data.frame(scale(mpg[, c("cty", "hwy")]))
X <- mpg[, c("manufacturer", "displ", "year", "cyl", "trans", "drv", "fl", "class")]

out <- mvtb(Y = Y, X = X, n.trees = 1000, shrinkage = 0.01, interaction.depth = 3)
influence <- mvtb.ri(out)
print(influence)

# The package's covariance explained. Between two outcomes it is nearly twice the true amount.
covex <- mvtb.covex(out, Y = Y, X = X)
clustered <- mvtb.cluster(covex, clust.method = "ward.D", dist.method = "manhattan")
print(clustered)

# The effect of displacement on city mileage, and the pairs that depart most from a plane.
effect <- plot(out, predictor.no = 2, response.no = 1, return.grid = TRUE)
departures <- mvtb.nonlin(out, Y = Y, X = X)$hwy$rank.list
print(effect)
print(departures)

# Tuning, with half of the cars held out, three folds, and a bag of rows for each tree.
tuned <- mvtb(Y = Y, X = X, n.trees = 1000, shrinkage = 0.01, interaction.depth = 3,
              bag.fraction = 0.5, train.fraction = 0.5, cv.folds = 3, seednum = 1)
train <- tuned$s
cv_error <- tuned$cv.err[seq(100, 1000, 100)]
print(train)
print(cv_error)

# R squared is the fall in squared error on the other cars, not the variance of the predictions.
yhat <- predict(tuned, newdata = X[-train, ])
r2 <- 1 - colMeans((Y[-train, ] - yhat)^2) / colMeans(scale(Y[-train, ], scale = FALSE)^2)
print(r2)
