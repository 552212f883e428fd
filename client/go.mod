module github.com/idmint/idmint/client

go 1.23
