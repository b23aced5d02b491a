# Edge-preserving smoothing: the grain of the wood goes, and the outline of the cup stays.
task: image
data: coffee.png
guide: coffee.png # neighbours are tied strongly where the guide is flat, and weakly across its edges
smoothness: 0.4 # larger flattens more
output: ../results/smooth.png
overwrite: true
