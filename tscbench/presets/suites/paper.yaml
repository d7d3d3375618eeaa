# The study's 82 datasets: 200 series of 1,000 points, all in phase, with independent Gaussian noise.
grid:
  - classes: [2, 3, 4, 5, 6]
    noise: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  - classes: [3, 4, 5, 6]
    noise: [1, 2, 3, 4, 6, 7, 8, 9]
