# Finds three materials at the purest pixels of a spectral image, and how much of each is in every
# pixel. With an output that ends in .png, they are its red, green and blue.
task: unmix
cube: indian_pines.h5
materials: 3
sum_to_one: true
output: ../results/unmix.h5
overwrite: true
