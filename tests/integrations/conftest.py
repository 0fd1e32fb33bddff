import os

# Set before the libraries are imported, and inherited by the processes that the tests start.
os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "QDRANT__TELEMETRY_DISABLED": "true",
    "OTEL_SDK_DISABLED": "true",
}
