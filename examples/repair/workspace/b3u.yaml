provider: mock
