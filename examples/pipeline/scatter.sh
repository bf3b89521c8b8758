#!/bin/sh
#SBATCH --mem=100M --output=%x.log
mkdir -p parts
sort -u -o "parts/$(basename "$FILE")" "$FILE"
