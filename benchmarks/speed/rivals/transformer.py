"""XLM-R base in a Hugging Face pipeline, on the posts of standard input. Prints its CPU and wall seconds.

It is charged for the model alone: no Kafka and no JSON. Its classification head is untrained, which costs the same.
"""

import json
import sys
import time

import torch
from transformers import logging, pipeline

BATCH = 16

torch.set_num_threads(1)
logging.set_verbosity_error()
classify = pipeline("text-classification", model="FacebookAI/xlm-roberta-base", device="cpu")
texts = [json.loads(line)["text"] for line in sys.stdin.buffer]
texts.sort(key=lambda text: len(classify.tokenizer.tokenize(text)))
classify(texts[:BATCH], batch_size=BATCH)
cpu, wall = time.process_time(), time.perf_counter()
classify(texts, batch_size=BATCH, truncation=True, max_length=128)
print(time.process_time() - cpu, time.perf_counter() - wall)
