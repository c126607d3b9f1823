web_port: 80
