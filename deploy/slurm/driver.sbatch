#!/bin/sh
#SBATCH --job-name=biodivdask-driver
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=04:00:00
#SBATCH --requeue
# If the nodes have no internet, run `biodivdask fia fetch east` on a login node that day.
exec biodivdask run east.toml
