# Filling holes: each unknown pixel becomes the mean of its neighbours.
task: image
data: scratched.png # transparent pixels are unknown
keep_data: true # the others stay exactly as they are
keep_alpha: false # or the filled pixels would be transparent again
output: ../results/fill.png
overwrite: true
