module example.test/standin

go 1.26.0
