image: localhost/notes:1
network: {allow: [ok.test], upstream_proxy: "http://proxy.test:3128"}
limits: {memory: 1.5g, cpus: 0.5, pids: 64}
