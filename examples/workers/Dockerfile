# From the repository's root:  docker build -f examples/workers/Dockerfile -t rowferry .
FROM node:22-slim AS build
WORKDIR /source
COPY . .
# Packing installs what the build needs, and builds.
RUN npm pack

FROM node:22-slim
COPY --from=build /source/rowferry-*.tgz /tmp/
# Optional packages. Add those that your connectors need, as in --build-arg PACKAGES="bullmq@6 ioredis@6 mongodb@7".
ARG PACKAGES="bullmq@6 ioredis@6"
RUN npm install --global /tmp/rowferry-*.tgz $PACKAGES && npm cache clean --force && rm /tmp/rowferry-*.tgz
# By number, so that Kubernetes can tell that it is not root.
USER 1000
WORKDIR /home/node
ENTRYPOINT ["rowferry"]
