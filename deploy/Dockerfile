# An image of one service. From Gyre's folder:
#
#   docker build -f deploy/Dockerfile --build-context service=../shop -t shop .
#
# ../shop is a CMake project with a gyre.toml, such as `gyre new` makes. docs/deploying.md has more.

# --build-context replaces this stage.
FROM scratch AS service
COPY examples/carts /

FROM mambaorg/micromamba:2 AS micromamba

FROM debian:12 AS gyre
RUN apt-get update && apt-get install --yes --no-install-recommends \
      ca-certificates ninja-build pkg-config libc6-dev \
      liburing-dev libboost1.81-dev libsimdjson-dev libfmt-dev libtomlplusplus-dev libcli11-dev \
      libhwy-dev libxxhash-dev libssl-dev libc-ares-dev zlib1g-dev libzstd-dev \
      libsqlite3-dev libpq-dev libmariadb-dev \
      libnghttp2-dev libprotobuf-dev libprotoc-dev protobuf-compiler grpc-proto \
    && rm -rf /var/lib/apt/lists/*
# Debian 12's GCC and CMake are too old.
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY deploy/toolchain.sh /
RUN /toolchain.sh /opt/toolchain
ENV PATH=/opt/toolchain/bin:$PATH CMAKE_GENERATOR=Ninja CMAKE_BUILD_TYPE=Release
COPY CMakeLists.txt LICENSE /gyre/
COPY cmake /gyre/cmake
COPY deploy/gyre@.service /gyre/deploy/
COPY include /gyre/include
COPY src /gyre/src
RUN cmake -S /gyre -B /gyre/build -DGYRE_DEVELOP=OFF \
    && cmake --build /gyre/build \
    && cmake --install /gyre/build --prefix /usr/local \
    && rm -rf /gyre/build

FROM gyre AS modules
COPY --from=service / /service
# The links let gyre.toml name a module as "build/shop.so" or as "shop.so".
RUN cmake -S /service -B /build \
    && cmake --build /build \
    && install -D --target-directory=/srv/build /build/*.so \
    && ln --symbolic --relative /srv/build/*.so /srv \
    && cp /service/gyre.toml /srv

FROM debian:12
# Gyre's libraries, protobuf for modules with a .proto, and curl for probes.
RUN apt-get update && apt-get install --yes --no-install-recommends \
      liburing2 libsimdjson14 libfmt9 libtomlplusplus3 libhwy1 libxxhash0 libssl3 libc-ares2 \
      zlib1g libzstd1 libnghttp2-14 libsqlite3-0 libpq5 libmariadb3 libprotobuf-lite32 \
      ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin gyre \
    && install --directory --owner=gyre --group=gyre /srv/state
COPY --from=gyre /usr/local/bin/gyre /usr/local/bin/
COPY --from=gyre /usr/local/lib/libgyre*.so /usr/local/lib/
COPY --from=gyre /usr/local/lib/gyre /usr/local/lib/gyre
COPY --from=modules /srv /srv
# Copy whatever else gyre.toml names in the same way:
# COPY --from=service /migrations /srv/migrations

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /srv
EXPOSE 8080
# With no shell in between, the master is process 1, and gets the SIGTERM.
ENTRYPOINT ["gyre"]
CMD ["run", "--set", "listen=0.0.0.0:8080"]
