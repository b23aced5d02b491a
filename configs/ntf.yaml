# Compresses a spectral image to a few non-negative components, each of which is the product of a
# row profile, a column profile and a spectrum. The summary gives the error of each rank.
task: ntf
tensor: indian_pines.h5
rank: [4, 8, 16] # the model of the largest is written
output: ../results/ntf.h5
overwrite: true
