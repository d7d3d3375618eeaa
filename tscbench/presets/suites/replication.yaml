# The paper suite as its authors seem to have made it: series i of every class gets the same noise.
params: {shared_noise: true}
grid:
  - classes: [2, 3, 4, 5, 6]
    noise: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  - classes: [3, 4, 5, 6]
    noise: [1, 2, 3, 4, 6, 7, 8, 9]
