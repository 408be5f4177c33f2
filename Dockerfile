# docker build -t salient .
# docker run --rm -p 8000:8000 -e SALIENT_API_KEY salient
FROM python:3.14-slim

ENV SALIENT_HOME=/opt/salient/models PATH=/opt/salient/venv/bin:$PATH
COPY . /opt/salient/source
RUN python3 -m venv /opt/salient/venv
RUN pip install --no-cache-dir "/opt/salient/source[serve,heif]" && rm -r /opt/salient/source/build
RUN salient models pull && chmod -R a+rX /opt/salient/models

USER 10001:10001
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD python -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"
ENTRYPOINT ["salient", "serve", "--host", "0.0.0.0", "--port", "8000"]
