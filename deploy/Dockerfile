# `./dev image` lays out the context, with tools/image_root.py.

FROM scratch AS croupier
COPY system /
COPY --chown=65532:65532 owned /
# The public certificate authorities, for S3 over HTTPS.
COPY cacert.pem /etc/ssl/certs/ca-certificates.crt
COPY croupier /opt/croupier
# NVIDIA's container toolkit puts the driver's libraries in one of these.
ENV PATH=/opt/croupier/bin LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:/usr/lib64
USER 65532:65532
# It reads the CROUPIER_ variables. In a trainer, it checks the way to the server.
HEALTHCHECK --interval=5s --timeout=10s --start-period=5m CMD ["croupier", "health"]
ENTRYPOINT ["croupier"]

FROM croupier AS croupier-server
COPY croupier-server /opt/croupier
EXPOSE 7451
ENTRYPOINT ["croupier-server"]
CMD ["--data", "/data"]

FROM croupier AS croupier-train
COPY croupier-train /opt/croupier
ENTRYPOINT ["croupier-train"]
