# Sparse least squares: the heights of a surface within a disc, from the noisy steps between
# neighbours. Steps leave the mean height free, and the solution of least norm has mean zero.
task: lsq
matrix: surface.h5:/A # CSR: each row is one pixel's height less its neighbour's
rhs: surface.h5:/steps
output: ../results/surface.h5
overwrite: true
