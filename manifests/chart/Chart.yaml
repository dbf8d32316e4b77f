apiVersion: v2
name: wiredns
description: A node's DNS, answered in the kernel
type: application
version: 0.2.0
appVersion: 0.2.0
