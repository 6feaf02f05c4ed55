# Lets workers on other machines reach Redis, at one address of this machine that you choose.
# docker compose -f docker-compose.yml -f docker-compose.lab.yml up -d
services:
  redis:
    ports: ["${LAB_ADDRESS:?set it in .env to this machine's address on the lab network}:6379:6379"]
