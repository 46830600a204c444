# A whole topology on one machine: `docker compose up --build`. From the host, Kafka is at localhost:9092.
services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: /opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka:19092
      interval: 10s
      timeout: 20s
      retries: 12

  redis:
    image: redis:7-alpine
    command: [redis-server, --save, ""]
    ports: ["127.0.0.1:6379:6379"]

  # Creates the input topic, writes the sample posts and ends.
  feed:
    image: apache/kafka:4.1.0
    depends_on:
      kafka: {condition: service_healthy}
    volumes: ["./worker/deadpan/demo/samples.jsonl:/samples.jsonl:ro"]
    entrypoint: [bash, -ec]
    command:
      - |
        cd /opt/kafka/bin
        ./kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists --topic posts --partitions 6
        ./kafka-console-producer.sh --bootstrap-server kafka:19092 --topic posts < /samples.jsonl

  worker:
    build: .
    image: deadpan:0.1.0
    depends_on:
      feed: {condition: service_completed_successfully}
      redis: {condition: service_started}
    # After any failure but a bad record the worker exits, and resumes from its last commit when started again.
    restart: on-failure
    stop_grace_period: 60s
    ports: ["127.0.0.1:8066:8066"]
    environment:
      DEADPAN_BROKERS: kafka:19092
      DEADPAN_TOPICS: posts
      DEADPAN_OUTPUT: flags
      DEADPAN_DEAD_LETTER: dead-letters
      DEADPAN_GROUP: deadpan
      DEADPAN_REDIS: redis://redis:6379/0
      DEADPAN_HTTP_HOST: 0.0.0.0
