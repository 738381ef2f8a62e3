apiVersion: v2
name: train
description: An example job, in which the ranks of croupier-train read through a Croupier pool
version: 0.1.0
appVersion: "0.1.0"
