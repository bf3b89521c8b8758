#!/bin/sh
#SBATCH --mem=100M --output=%x.log
sort -m -u -o all.distinct parts/*
