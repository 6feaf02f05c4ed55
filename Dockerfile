FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/ionsight UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies get their own layer, which a change to the source leaves cached.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

FROM python:3.11-slim
COPY --from=build /opt/ionsight /opt/ionsight
RUN useradd --create-home --uid 10001 ionsight && install -d -o ionsight -m 700 /data
USER ionsight
WORKDIR /home/ionsight
ENV PATH=/opt/ionsight/bin:$PATH IONSIGHT_DATA_DIR=/data PYTHONUNBUFFERED=1
EXPOSE 8050
CMD ["ionsight", "serve", "--host", "0.0.0.0"]
