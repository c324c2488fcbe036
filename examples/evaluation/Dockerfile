FROM debian:12
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
ENV PIP_BREAK_SYSTEM_PACKAGES=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /testbed
COPY testbed/ .
