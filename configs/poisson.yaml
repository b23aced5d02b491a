# Poisson editing: a mission patch is pasted into the coffee as gradients, so it leaves no seam.
task: image
data: coffee.png
data_weight: patch.h5:/held # 0 where the patch goes, and 1 elsewhere
keep_data: true
gradient_x: patch.h5:/gradient_x # differences between the patch's pixels, in units of the data
gradient_y: patch.h5:/gradient_y
output: ../results/poisson.png
overwrite: true
