apiVersion: v2
name: croupier
description: A Croupier primary on a volume, and a pool of replicas that keep up with it
version: 0.1.0
appVersion: "0.1.0"
