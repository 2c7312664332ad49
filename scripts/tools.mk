# Installs the tools into the checkout. The Makefile runs this in parallel; what is up to date is left alone.

ETCD_VERSION := 3.6.17
HCLOUD_VERSION := 1.68.0
TAILSCALE_VERSION := 1.102.5
PIPENV_VERSION := 2027.0.0
ANSIBLE_VERSION := 12.3.0

DONE := .tools/done
PIP := .venv/bin/python -m pip --quiet --disable-pip-version-check
SYSTEM := $(shell uname -s | tr A-Z a-z)
PLATFORM := $(SYSTEM)_$(shell uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
HCLOUD := hetznercloud/hcloud/$(HCLOUD_VERSION)/$(PLATFORM)/terraform-provider-hcloud_v$(HCLOUD_VERSION)
TEST_PACKAGES := scripts/conda/test.txt $(wildcard scripts/conda/$(SYSTEM).txt)

finish = mkdir -p $(DONE) && touch $@
link = mkdir -p .tools/bin && $(foreach name,$(2),ln -sf $(1)/$(name) .tools/bin/$(name) &&) true

.DELETE_ON_ERROR:
.PHONY: deploy python terraform test image operator pipenv ansible

deploy: $(DONE)/python $(DONE)/npm .tools/bin/cdktf
python: $(DONE)/python-dev
terraform: $(DONE)/conda-test .tools/plugins/registry.terraform.io/$(HCLOUD)
test: deploy python terraform $(if $(filter linux,$(SYSTEM)),$(DONE)/etcd-$(ETCD_VERSION))
operator: $(DONE)/tailscale-$(TAILSCALE_VERSION)
pipenv: $(DONE)/pipenv-$(PIPENV_VERSION)
ansible: $(DONE)/ansible-$(ANSIBLE_VERSION)

image: $(DONE)/python-dev
	.venv/bin/python -m tests.lab.image

.venv/bin/python:
	scripts/create-venv.sh

define install_locked
.venv/bin/python scripts/lockfile.py requirements $(1) >.venv/$(1).txt
$(PIP) install --no-deps --require-hashes --requirement .venv/$(1).txt
endef

$(DONE)/python: Pipfile.lock | .venv/bin/python
	echo "Installing the Python packages"
	$(call install_locked,default)
	$(PIP) install --no-deps --editable .
	$(call link,../../.venv/bin,cdktf-k3s)
	$(finish)

$(DONE)/python-dev: $(DONE)/python
	echo "Installing pytest and the linters"
	$(call install_locked,develop)
	$(finish)

$(DONE)/pipenv-$(PIPENV_VERSION): | .venv/bin/python
	.venv/bin/python -m venv .tools/pipenv
	.tools/pipenv/bin/pip --quiet --disable-pip-version-check install pipenv==$(PIPENV_VERSION)
	$(finish)

$(DONE)/ansible-$(ANSIBLE_VERSION): | .venv/bin/python
	echo "Installing Ansible"
	.venv/bin/python -m venv .tools/ansible
	.tools/ansible/bin/pip --quiet --disable-pip-version-check install ansible==$(ANSIBLE_VERSION) netaddr
	$(finish)

$(DONE)/conda: scripts/conda/deploy.txt
	echo "Installing Node, Terraform and kubectl"
	scripts/conda-install.sh .tools/conda $^
	$(call link,../conda/bin,kubectl node terraform)
	$(finish)

$(DONE)/conda-test: scripts/conda/deploy.txt $(TEST_PACKAGES) | $(DONE)/npm
	echo "Installing OpenTofu, the providers and the Kubernetes tools"
	scripts/conda-install.sh .tools/conda $^
	$(call link,../conda/bin,flux helm tofu)
	scripts/mirror-providers.sh
	$(finish)

# The CLI's one native module comes prebuilt for Node 22, so no package needs to run a script.
$(DONE)/npm: scripts/npm/package.json scripts/npm/package-lock.json | $(DONE)/conda
	echo "Installing the cdktf CLI"
	mkdir -p .tools/npm && cp $^ .tools/npm
	cd .tools/npm && PATH="$$PWD/../conda/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
	$(finish)

.tools/bin/cdktf: scripts/cdktf
	mkdir -p $(@D) && install $< $@

.tools/go/bin/go:
	scripts/install-go.sh

$(DONE)/etcd-$(ETCD_VERSION): | .tools/go/bin/go
	echo "Building etcd"
	scripts/build-go-module.sh go.etcd.io/etcd/server/v3@v$(ETCD_VERSION) .tools/lab/bin/etcd
	scripts/build-go-module.sh go.etcd.io/etcd/etcdutl/v3@v$(ETCD_VERSION) .tools/lab/bin/etcdutl
	$(finish)

# Without inlining (-l): these take long to compile and do little work.
$(DONE)/tailscale-$(TAILSCALE_VERSION): | .tools/go/bin/go
	echo "Building Tailscale's operator"
	for program in k8s-operator testcontrol; do \
		scripts/build-go-module.sh tailscale.com/cmd/$$program@v$(TAILSCALE_VERSION) .tools/lab/bin/$$program -l || exit; \
	done
	$(finish)

.tools/plugins/registry.terraform.io/$(HCLOUD): | .tools/go/bin/go
	echo "Building Hetzner's provider"
	if scripts/build-go-module.sh github.com/hetznercloud/terraform-provider-hcloud@v$(HCLOUD_VERSION) $@; then \
		mkdir -p $(subst terraform.io,opentofu.org,$(@D)) && ln -f $@ $(subst terraform.io,opentofu.org,$@); \
	else \
		echo "Hetzner's provider did not build. Carrying on: its tests are skipped and the demo uses own machines." >&2; \
	fi
