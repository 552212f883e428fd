apiVersion: v2
name: idmint
description: A distributed ID service
version: 1.1.0
kubeVersion: ">=1.25.0-0"
